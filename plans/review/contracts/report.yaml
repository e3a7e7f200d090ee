sections: [Summary, Findings]
citations: {input: source, sections: [Findings]}
