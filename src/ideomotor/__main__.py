from ideomotor.cli import main

main()
