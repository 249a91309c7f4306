"""Every feature's time, beside a plain loop where there is one."""
