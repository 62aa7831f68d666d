"""What more than one service needs: batching, lazy loading, cached vocabularies."""
