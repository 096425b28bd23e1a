from dbsample.cli import main

main()
