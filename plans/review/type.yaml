description: A review of Python source, whose claims cite lines and have been verified.
roles:
  report:
    path: report.md
  verification:
    path: verification.md
    relations: {verifies: [report]}
  index:
    path: README.md
