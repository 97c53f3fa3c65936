"""Electric hearing: a cochlear implant, and the nerve that it stimulates."""
