sections: [Conclusions, Recommendations, Limits]
links: [architecture, behaviour, risks, reconciliation]
