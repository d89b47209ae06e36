socket orders;

orders[] <- deposit(0, 50.0);
orders[] <- deposit(2, 20.0);
orders[] <- transfer(0, 1, 12.5);
orders[] <- close();
