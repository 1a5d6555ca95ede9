"""`python -m wgr`."""

from wgr.cli import main

raise SystemExit(main())
