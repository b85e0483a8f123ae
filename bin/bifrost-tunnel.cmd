@echo off
setlocal
call "%~dp0bifrost.cmd" tunnel %*
set "status=%errorlevel%"
rem After a double click, the window would close on the reason.
if not "%status%"=="0" pause
exit /b %status%
