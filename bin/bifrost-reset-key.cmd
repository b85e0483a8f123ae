@echo off
setlocal
call "%~dp0bifrost.cmd" tunnel --reset-key %*
set "status=%errorlevel%"
rem After a double click, the window would close on the answer.
pause
exit /b %status%
