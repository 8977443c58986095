"""rmtdist"""
