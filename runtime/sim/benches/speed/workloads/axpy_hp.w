xp param ROUNDS;
hp a[2048], b[2048];
hp scale = 0.5;
forall round in [0..ROUNDS] { forall k in [0..2048] b[k] <+- scale * a[k]; scale <- -scale; }
