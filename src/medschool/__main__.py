from medschool.cli import main

main()
