@echo off
rem Runs a script with the checkout's Python. The other .cmd files here end in this one.
if not exist "%~dp0..\.venv\Scripts\python.exe" goto missing
"%~dp0..\.venv\Scripts\python.exe" -X utf8 %*
exit /b %errorlevel%
:missing
echo Bifrost is not set up. Run: python "%~dp0make.py" setup 1>&2
exit /b 1
