socket rx;
sp got[2];
∀i ∈ [0, 2) got[i] ← rx[];
