"""Turns fuzzer output into outcomes and crashes. Reads streams; touches no network, disk or clock."""
