"""Decides whether a green run proves anything: did the tests that were failing run, unweakened, and pass?"""
