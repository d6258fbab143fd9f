"""What sources share: their polls, the latest answers in memory, and unpacked content on disk."""
