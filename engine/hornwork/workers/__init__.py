"""Workers: one hand-out in, one result out."""
