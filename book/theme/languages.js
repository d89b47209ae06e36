// Highlighting for code blocks marked `tungsten` or `paint`.
(function () {
    const NUMBER = { className: "number", begin: /\b0[xb][0-9a-fA-F_]+|\b\d[\d_]*(\.(?!\.)\d*)?([eE][-+]?\d+)?|∞/ };

    hljs.registerLanguage("tungsten", (hljs) => ({
        name: "Tungsten",
        aliases: ["w"],
        keywords: {
            keyword:
                "break const continue dispatch else fifo filter flip forall forever function if import in inline " +
                "iterator let lock main parallel param reset return serial signal socket stream struct sumof " +
                "typedef union until wait while with",
            built_in: "address assert bank bitcast control empty max min print sizeof wavelet",
        },
        contains: [
            hljs.C_LINE_COMMENT_MODE,
            hljs.C_BLOCK_COMMENT_MODE,
            hljs.QUOTE_STRING_MODE,
            { className: "meta", begin: /#pragma\b/, end: /$/ },
            { className: "meta", begin: /\[\[/, end: /\]\]/ },
            { className: "type", begin: /\b(xp|hp|sp|wv|u64|u3[0-2]|u[12]\d|u[1-9])\b/ },
            { className: "keyword", begin: /[∀∈∑]|←\u031f?|<\+?-/ },
            NUMBER,
        ],
    }));

    hljs.registerLanguage("paint", (hljs) => ({
        name: "Paint",
        keywords: { keyword: "define include let" },
        contains: [
            hljs.COMMENT(/\(\*/, /\*\)/, { contains: ["self"] }),
            hljs.QUOTE_STRING_MODE,
            { className: "symbol", begin: /'[^\s()[\]{}]+/ },
            { className: "literal", begin: /\[\s*[LRUDC|]*\s*[>X][LRUDC|*\s]*(?=[;\]])/, end: /\]/ },
            { className: "title", begin: /\b[A-Za-z_]\w*(?=\()/ },
            NUMBER,
        ],
    }));

    // mdBook has been over the page before these languages were known.
    for (const block of document.querySelectorAll("code.language-tungsten, code.language-w, code.language-paint")) {
        const language = block.classList.contains("language-paint") ? "paint" : "tungsten";
        block.innerHTML = hljs.highlight(language, block.textContent, true).value;
    }
})();
