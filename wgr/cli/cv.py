"""`wgr cv`."""

from wgr.cli.run import study_command

cv = study_command("cv")
