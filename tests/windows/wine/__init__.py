"""Running the tests of this folder on Linux, with a Windows Python under Wine."""
