"""What the process needs of its machine: time, back-off, threads, fair shares, proxies and programs."""
