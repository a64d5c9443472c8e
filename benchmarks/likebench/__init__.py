"""After LikeBench (arXiv 2512.13077), of which nothing was released. Personas and rubrics are our own."""
