xp param SIDE, ROUNDS;
xp column_register[1] address(0x7c46);
xp row_register[1] address(0x7c45);
xp x = column_register[0];
xp y = row_register[0];
