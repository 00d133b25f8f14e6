import sys

from irsight.cli import main

sys.exit(main())
