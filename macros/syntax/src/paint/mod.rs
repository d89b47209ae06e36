//! Paint, the language of layouts.
