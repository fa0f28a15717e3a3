"""Where readings come from: devices, recorded files and a simulated plant."""
