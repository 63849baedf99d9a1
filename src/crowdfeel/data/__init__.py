"""Files to judgements: tables, votes, scores, pairs, traces, data set layouts and splits."""
