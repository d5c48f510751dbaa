binary: gemini
