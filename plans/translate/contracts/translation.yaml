description: A translation keeps the links of its source, wherever they lead.
allow-links: ["*"]
