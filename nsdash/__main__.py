from nsdash.cli import main

main()
