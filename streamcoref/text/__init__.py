"""Text in, segments out: words, subwords, sentences, speakers and names."""
