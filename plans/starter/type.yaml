# What the finished artifact is: its files, and what must be vouched for between them.
roles:
  summary:
    path: summary.md
  verification:
    path: verification.md
    relations: {verifies: [summary]}
