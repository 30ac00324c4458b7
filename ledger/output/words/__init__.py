"""Every reason that the rules give, in words. Outputs take them from here, so they all say the same."""
