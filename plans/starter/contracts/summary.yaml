# What code checks before a verifier is paid to read the summary.
sections: [Summary, Key points]
citations: {input: source, sections: [Key points]}
