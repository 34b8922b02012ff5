"""Flips, statistics, slices, rules, waivers and the result."""
