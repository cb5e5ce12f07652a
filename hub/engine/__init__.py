"""Runs one batch: stage, check, plan, apply, report."""
