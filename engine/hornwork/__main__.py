from hornwork.cli.main import main

main()
