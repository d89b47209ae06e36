xp const OFFSET = 40;
