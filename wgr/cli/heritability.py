"""`wgr heritability`."""

from wgr.cli.fit import fitting_command

heritability = fitting_command("heritability")
