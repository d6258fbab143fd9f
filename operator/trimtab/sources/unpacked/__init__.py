"""The files of a source on disk: how they are unpacked, and how they are checked when they are read."""
