sections: [Agreements, Conflicts, Gaps]
links: [architecture, behaviour, risks]
citations: {input: source}
