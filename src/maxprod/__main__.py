from maxprod.cli.main import main

main()
