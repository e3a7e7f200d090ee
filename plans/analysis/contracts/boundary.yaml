sections: [Summary, Scope]
links: [inventory]
citations: {input: source}
