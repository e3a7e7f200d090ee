"""What a run keeps on disk: records, versions, file digests, the lock and `artifact/`."""
