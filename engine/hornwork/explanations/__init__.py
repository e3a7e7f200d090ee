"""Read-only explanations built from the rules: why, preview, query and remedies."""
