sp got[2];
∀i ∈ [0, 2) gott[i] ← 0;
