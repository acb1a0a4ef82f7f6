import sys

from streamcoref.cli import main

sys.exit(main())
