"""Size limits, above which input is rejected. docs/limits.md lists them."""

MIB = 1024 * 1024

MAX_DOCUMENT_BYTES = 32 * MIB
MAX_DOCUMENT_NODES = 2_000_000
MAX_NESTING_DEPTH = 64
MAX_JOBS = 50_000
MAX_INPUTS = 1_000_000
# The indirect ancestors that a short-form writer may be made to wait for.
MAX_ORDERING_INPUTS = 32
MAX_KEYS = 50_000
MAX_NAME_BYTES = 100
MAX_OUTPUT_BYTES = 128 * MIB
MAX_FINDINGS_BYTES = 16 * MIB
MAX_DIRECTORY_FILES = 200_000
MAX_PROOF_DEPTH = 150
