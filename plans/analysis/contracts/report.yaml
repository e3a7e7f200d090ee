sections: [Summary, Findings]
links: [boundary]
citations: {input: source, sections: [Findings]}
