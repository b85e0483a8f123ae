@"%~dp0in-venv.cmd" "%~dp0bifrost" %*
