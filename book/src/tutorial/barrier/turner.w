u32 socket gate, release;

release[] <- gate[];
